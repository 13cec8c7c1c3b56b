// Draws a scene on a canvas.

import { Pen } from "./pen.js";

const [ALARM, MARK] = ["#ff6b74", "#ffc247"];
const MOST_LABELS = 40;
// A label keeps its corner until another is clearly better, so that it does not flicker.
const LOYALTY = 2;
const AMBIGUITY = 30; // what a marker beside a label costs, in points of a trail under it
const lastCorners = new Map();

export class Painter extends Pen {
  constructor(context, projection, colourOf) {
    super(context, projection);
    this.colourOf = colourOf;
    this.taken = []; // by labels
    this.inked = []; // by trails
  }

  paint({ tracks, shapes, chains }) {
    this.isCrowded = tracks.length > MOST_LABELS;
    this.markers = tracks.map((track) => this.at(track.last));
    this.grid();
    this.scaleBar();
    for (const shape of shapes) this.shape(shape);
    for (const { marks } of chains)
      this.stroke(
        marks.map((mark) => this.at(mark.last)),
        MARK,
        0.1,
        0.7,
        [0.45, 0.4],
      );
    // Where two sensors see one thing, the first topic lies on top of a wider line.
    const topics = [
      ...new Set(tracks.filter((track) => !track.is_fixed).map((track) => track.topic)),
    ].sort();
    const layered = tracks.toSorted((a, b) => topics.indexOf(b.topic) - topics.indexOf(a.topic));
    const isUpper = (track) => track.topic === topics[0];
    for (const track of layered) if (!track.is_fixed) this.trail(track, isUpper(track));
    for (const track of layered) this.marker(track, isUpper(track));
    this.labels(layered.toReversed(), shapes, chains);
  }

  at([, latitude, longitude]) {
    return this.projection.pixel(latitude, longitude);
  }

  shape({ topic, lines }) {
    for (const line of lines) {
      this.stroke(
        line.map((point) => this.projection.pixel(...point)),
        this.colourOf(topic),
        0.1,
        0.8,
      );
      if (`${line[0]}` === `${line.at(-1)}`) this.fill(this.colourOf(topic), 0.08);
    }
  }

  trail({ topic, legs }, isUpper) {
    legs.forEach((leg, index) => {
      const pixels = leg.map((report) => this.at(report));
      const [width, alpha] = this.isCrowded
        ? [1 / this.rem, 0.3]
        : isUpper
          ? [0.15, 1]
          : [0.26, 0.6];
      this.stroke(pixels, this.colourOf(topic), width, alpha);
      this.inked.push(...pixels.filter((_, at) => at % 4 === 0));
      if (index)
        this.stroke(
          [this.at(legs[index - 1].at(-1)), this.at(leg[0])],
          ALARM,
          0.11,
          0.9,
          [0.15, 0.45],
        );
    });
  }

  marker(track, isUpper) {
    const [pixel, colour] = [this.at(track.last), this.colourOf(track.topic)];
    if (track.silence) {
      this.circle(pixel, 1.25);
      this.fill(ALARM, 0.16);
      this.outline(ALARM, 0.1, 1, [0.2, 0.3]);
      this.circle(pixel, 0.33);
      this.fill(ALARM);
    } else if (track.isOld) {
      this.circle(pixel, 0.22);
      this.fill(colour, 0.5);
    } else if (track.is_fixed) {
      this.polygon(
        pixel,
        0,
        [
          [0.36, 0],
          [0, 0.36],
          [-0.36, 0],
          [0, -0.36],
        ],
        MARK,
      );
    } else if (isUpper && this.heading(track) !== null) {
      this.polygon(
        pixel,
        this.heading(track),
        [
          [0.62, 0],
          [-0.45, 0.42],
          [-0.22, 0],
          [-0.45, -0.42],
        ],
        colour,
      );
    } else {
      this.circle(pixel, 0.78);
      this.outline(colour, 0.1, 0.85);
      this.circle(pixel, 0.22);
      this.fill(colour);
    }
  }

  /** From the latest report that lies far enough behind to tell. */
  heading({ legs, last }) {
    const [x, y] = this.at(last);
    const away = (report) => this.at(report).map((value, axis) => [x, y][axis] - value);
    const behind = legs.at(-1).findLast((report) => Math.hypot(...away(report)) > 0.3 * this.rem);
    return behind ? Math.atan2(...away(behind).reverse()) : null;
  }

  /** The most telling come first. A thing that two sensors see is named once. */
  labels(tracks, shapes, chains) {
    const chained = new Set(chains.flatMap((chain) => chain.marks));
    const named = [];
    for (const track of tracks
      .toSorted((a, b) => b.silence - a.silence)
      .filter((it) => it.silence || !(it.isOld || chained.has(it)))) {
      const pixel = this.at(track.last);
      const isTwin = ([topic, x, y]) =>
        topic !== track.topic && Math.hypot(x - pixel[0], y - pixel[1]) < this.rem;
      if (named.length >= MOST_LABELS || named.some(isTwin)) continue;
      named.push([track.topic, ...pixel]);
      const colour = track.silence ? ALARM : track.is_fixed ? MARK : this.colourOf(track.topic);
      this.label(track.name, pixel, colour, track.silence ? 1.5 : 1);
    }
    for (const { name, marks } of chains) this.label(name, this.at(marks.at(-1).last), MARK, 0.8);
    for (const { name, topic, lines } of shapes.slice(-MOST_LABELS)) {
      const top = lines[0].reduce((best, point) => (point[0] > best[0] ? point : best));
      this.label(name, this.projection.pixel(...top), this.colourOf(topic), 0.3, 400);
    }
  }

  /** At the corner around a pixel where it covers the least, unless all have a label already. */
  label(text, [x, y], colour, clearance, weight = 600) {
    const { rem, projection } = this;
    this.context.font = this.font(0.9, weight);
    const [width, gap] = [this.context.measureText(text).width, clearance * rem];
    const corners = [-1, 1].flatMap((side) =>
      [x + gap * 0.8, x - gap * 0.8 - width].map((left) => [
        left,
        y + side * (gap * 0.6 + 0.5 * rem),
      ]),
    );
    const covers =
      (left, middle, reach) =>
      ([l, m, w = 0]) =>
        Math.abs(m - middle) < reach && left < l + w && l < left + width;
    const costs = corners.map(([left, middle], corner) => {
      if (
        left < 0 ||
        left + width > projection.width ||
        this.taken.some(covers(left, middle, 1.1 * rem))
      )
        return Infinity;
      // Beside another marker, a name could be taken for that one's.
      const isBeside = ([u, v]) =>
        Math.hypot(u - x, v - y) > rem &&
        covers(left, middle, 1.8 * rem)([u - 1.5 * rem, v, 3 * rem]);
      const covered =
        this.inked.filter(covers(left, middle, 0.6 * rem)).length +
        AMBIGUITY * this.markers.filter(isBeside).length;
      return corner === lastCorners.get(text) ? covered / 2 - LOYALTY : covered;
    });
    const best = costs.indexOf(Math.min(...costs));
    if (costs[best] === Infinity) return;
    lastCorners.set(text, best);
    this.taken.push([...corners[best], width]);
    this.write(text, ...corners[best], colour, 0.9, weight);
  }
}
