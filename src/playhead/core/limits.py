"""The stated limits on input. Each lies well above what real recordings need."""

MEGABYTE = 1024 * 1024

RECORD_BYTES = 16 * MEGABYTE
NESTING_LEVELS = 256
MANIFEST_BYTES = MEGABYTE
# A compressed file may grow by this factor, or to the floor if that is more.
EXPANSION_FACTOR = 500
EXPANSION_FLOOR = 64 * MEGABYTE
