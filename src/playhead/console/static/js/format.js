// How numbers, times and topics are shown.

const COLOURS = [
  "#4cc9f0",
  "#7ee08a",
  "#c49bff",
  "#ff9d5c",
  "#f78fd0",
  "#6d9bff",
  "#3fd8c2",
  "#d9e36b",
];

export const colourOf = (number) => COLOURS[Math.max(number, 0) % COLOURS.length];
export const number = (value) =>
  value.toLocaleString("en-US", { maximumFractionDigits: value < 10 ? 1 : 0 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const speedName = (speed) => (speed === null ? "Max" : `${+speed.toPrecision(4)}×`);
export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);

const two = (value) => String(Math.floor(value)).padStart(2, "0");

/** Like 04:05, 1:04:05 or 2 d 1:04:05. */
export function stopwatch(seconds) {
  const [days, hours] = [Math.floor(seconds / 86400), Math.floor(seconds / 3600) % 24];
  const rest = `${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
  return days ? `${days} d ${hours}:${rest}` : hours ? `${hours}:${rest}` : rest;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  const units = [
    [86400 * 2, 86400, "days"],
    [3600 * 2, 3600, "h"],
    [59.5, 60, "min"],
    [0, 1, "s"],
  ];
  const [, size, unit] = units.find(([least]) => seconds >= least);
  return `${number(seconds / size)} ${unit}`;
}

const isoAt = (outline, offset) =>
  new Date(Date.parse(outline.start) + Math.round(offset * 1000)).toISOString();

export const dateAt = (outline, offset) => isoAt(outline, offset).slice(0, 10);

/** The recorded time of day in UTC. Message folders have none, and count from the start of play. */
export function timeAt(outline, offset, decimals = 0) {
  const milliseconds = Math.round(offset * 1000);
  const [whole, fraction] = outline.start
    ? isoAt(outline, offset).slice(11, 23).split(".")
    : [stopwatch(milliseconds / 1000), String(milliseconds % 1000).padStart(3, "0")];
  return decimals ? `${whole}.${fraction.slice(0, decimals)}` : whole;
}

export const spansDays = (outline) =>
  Boolean(outline.start) && dateAt(outline, 0) !== dateAt(outline, outline.length);

/** The time, after its month and day where a session has more than one. */
export const momentAt = (outline, offset, decimals = 0) =>
  (spansDays(outline) ? `${dateAt(outline, offset).slice(5)} ` : "") +
  timeAt(outline, offset, decimals);

/** The offset of a date, a time or both, as they are shown. A time alone is on the day of `near`. */
export function offsetOf(outline, text, near) {
  if (!outline.start) {
    if (!/^\d+(:\d\d){0,2}(\.\d+)?$/.test(text)) return NaN;
    return text.split(":").reduce((seconds, part) => seconds * 60 + Number(part), 0);
  }
  const parts = text.match(
    /^(?:(\d{4}-)?(\d\d-\d\d))?[T ]?(?:(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|[+-]\d\d:\d\d)?$/,
  );
  if (!parts) return NaN;
  const today = dateAt(outline, near);
  const [, year = today.slice(0, 5), day = today.slice(5), hour = 0, rest = ":00", zone = "Z"] =
    parts;
  return (
    (Date.parse(`${year}${day}T${two(hour)}${rest}${zone}`) - Date.parse(outline.start)) / 1000
  );
}

/** The first of 1, 2, 5, 10, 20 and so on that is at least `least`. */
export function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((value) => value >= least) ?? power;
}
