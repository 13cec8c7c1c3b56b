// What is known at an offset. It follows from the offset alone, so it is right after any seek.

/** How many of a leg's reports are due by an offset. */
function reportsBy(leg, offset) {
  let [low, high] = [0, leg.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (leg[middle][0] <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

function trackAt(track, offset) {
  const begun = track.legs.filter((leg) => leg[0][0] <= offset);
  if (!begun.length) return null;
  const whole = begun.pop();
  const leg = whole.slice(0, reportsBy(whole, offset));
  const since = offset - leg.at(-1)[0];
  const isSilent = leg.length === whole.length && since > (track.silent_after ?? Infinity);
  return { ...track, legs: [...begun, leg], last: leg.at(-1), silence: isSilent ? since : 0 };
}

/** Fixed marks that are numbered, as MARK 1 to MARK 9, trace a line such as a cable. */
function chainsOf(tracks) {
  const stem = (track) => track.name.match(/^(.*\D)[\s_-]\d+$/)?.[1];
  const marks = tracks.filter((track) => track.is_fixed && stem(track));
  marks.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const groups = Map.groupBy(marks, (track) => `${track.topic}/${stem(track)}`);
  return [...groups.values()]
    .filter((chain) => chain.length > 2)
    .map((chain) => ({ name: stem(chain[0]), marks: chain }));
}

/** Where a topic's tracks all stop together, their sensor has left: none of them has gone silent. */
function unwatched(tracks) {
  const topics = Map.groupBy(tracks, (track) => track.topic);
  return [...topics.values()].flatMap((all) => {
    const heard = Math.max(...all.map((track) => track.last[0]));
    const hasLeft = (track) => all.length > 1 && heard - track.last[0] <= track.silent_after;
    return all.map((it) => (it.silence && hasLeft(it) ? { ...it, silence: 0, isOld: true } : it));
  });
}

export function sceneAt(chart, offset, off) {
  const isOn = ({ topic }) => !off.includes(topic);
  const begun = chart.tracks.filter(isOn).map((track) => trackAt(track, offset));
  const tracks = unwatched(begun.filter(Boolean));
  const shapes = chart.shapes.filter((shape) => isOn(shape) && shape.offset <= offset);
  return { tracks, shapes, chains: chainsOf(tracks) };
}
