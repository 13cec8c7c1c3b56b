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
