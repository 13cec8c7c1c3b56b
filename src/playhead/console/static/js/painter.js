// Draws a scene on a canvas.

const [SEA, GRID, DIM, ALARM, MARK] = ["#0b1828", "#8fc4ff14", "#7f92ad", "#ff6b74", "#ffc247"];
const MOST_LABELS = 40;
// A label keeps its corner until another is clearly better, so that it does not flicker.
const LOYALTY = 2;
const lastCorners = new Map();

/** The first of 1, 2, 5, 10, 20 and so on that is at least `least`. */
function roundUp(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((factor) => factor * power).find((value) => value >= least) ?? power;
}

export class Painter {
  constructor(context, projection, colourOf) {
    const { fontSize, fontFamily } = getComputedStyle(document.documentElement);
    Object.assign(this, { context, projection, colourOf, fontFamily, rem: parseFloat(fontSize) });
    Object.assign(context, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    this.taken = []; // by labels
    this.inked = []; // by trails
  }

  paint({ tracks, shapes, chains }) {
    this.grid();
    this.scaleBar();
    for (const shape of shapes) this.shape(shape);
    for (const { marks } of chains) this.stroke(marks.map((mark) => this.at(mark.last)), MARK, 0.1, 0.7, [0.45, 0.4]);
    // Where two sensors see one thing, the first topic lies on top of a wider line.
    const topics = [...new Set(tracks.filter((track) => !track.is_fixed).map((track) => track.topic))].sort();
    const layered = tracks.toSorted((a, b) => topics.indexOf(b.topic) - topics.indexOf(a.topic));
    const isUpper = (track) => track.topic === topics[0];
    for (const track of layered) if (!track.is_fixed) this.trail(track, isUpper(track));
    for (const track of layered) this.marker(track, isUpper(track));
    this.labels(layered.toReversed(), shapes, chains);
  }

  at([, latitude, longitude]) {
    return this.projection.pixel(latitude, longitude);
  }

  stroke(pixels, colour, width, alpha = 1, dashes = []) {
    this.context.beginPath();
    for (const pixel of pixels) this.context.lineTo(...pixel);
    this.outline(colour, width, alpha, dashes);
  }

  outline(colour, width, alpha = 1, dashes = []) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width * this.rem, globalAlpha: alpha });
    this.context.setLineDash(dashes.map((length) => length * this.rem));
    this.context.stroke();
  }

  fill(colour, alpha = 1) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: alpha }).fill("evenodd");
  }

  circle([x, y], radius) {
    this.context.beginPath();
    this.context.arc(x, y, radius * this.rem, 0, 2 * Math.PI);
  }

  write(text, x, y, colour, size, weight = 400) {
    const { context } = this;
    Object.assign(context, { font: this.font(size, weight), globalAlpha: 1, fillStyle: colour });
    Object.assign(context, { strokeStyle: SEA, lineWidth: 0.25 * this.rem }).setLineDash([]);
    context.strokeText(text, x, y);
    context.fillText(text, x, y);
  }

  font(size, weight) {
    return `${weight} ${size * this.rem}px ${this.fontFamily}`;
  }

  grid() {
    const { projection, rem } = this;
    const { width, height } = projection;
    const [[north, west], [south, east]] = [projection.degrees(0, 0), projection.degrees(width, height)];
    const lines = (low, high, pixels, [negative, positive], draw) => {
      const step = roundUp(((high - low) * 8 * rem) / pixels);
      const decimals = Math.max(0, -Math.floor(Math.log10(step)));
      for (let count = Math.ceil(low / step); count * step < high; count += 1) {
        const degrees = count * step - 360 * Math.round((count * step) / 360);
        draw((count * step - low) / (high - low), `${Math.abs(degrees).toFixed(decimals)}°${degrees < 0 ? negative : positive}`);
      }
    };
    lines(south, north, height, "SN", (share, text) => {
      const y = height * (1 - share);
      this.stroke([[0, y], [width, y]], GRID, 0.07);
      if (y > 1.5 * rem && y < height - 3.5 * rem) this.write(text, 0.6 * rem, y - 0.6 * rem, DIM, 0.72);
    });
    lines(west, east, width, "WE", (share, text) => {
      const x = width * share;
      this.stroke([[x, 0], [x, height]], GRID, 0.07);
      if (x < width - 4.5 * rem) this.write(text, x + 0.35 * rem, height - 0.8 * rem, DIM, 0.72);
    });
  }

  scaleBar() {
    const { rem, projection: { width, height, metresPerPixel } } = this;
    const metres = roundUp(4 * rem * metresPerPixel);
    const [right, y] = [width - 1.2 * rem, height - 2.2 * rem];
    const left = right - metres / metresPerPixel;
    this.stroke([[left, y - 0.3 * rem], [left, y], [right, y], [right, y - 0.3 * rem]], DIM, 0.1);
    this.write(metres < 1000 ? `${+metres.toPrecision(1)} m` : `${metres / 1000} km`, left + 0.4 * rem, y - 0.7 * rem, DIM, 0.8);
  }

  shape({ topic, lines }) {
    for (const line of lines) {
      this.stroke(line.map((point) => this.projection.pixel(...point)), this.colourOf(topic), 0.1, 0.8);
      if (`${line[0]}` === `${line.at(-1)}`) this.fill(this.colourOf(topic), 0.08);
    }
  }

  trail({ topic, legs }, isUpper) {
    legs.forEach((leg, index) => {
      const pixels = leg.map((report) => this.at(report));
      this.stroke(pixels, this.colourOf(topic), isUpper ? 0.15 : 0.26, isUpper ? 1 : 0.6);
      this.inked.push(...pixels.filter((_, at) => at % 4 === 0));
      if (index) this.stroke([this.at(legs[index - 1].at(-1)), this.at(leg[0])], ALARM, 0.11, 0.9, [0.15, 0.45]);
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
    } else if (track.is_fixed) {
      this.polygon(pixel, 0, [[0.36, 0], [0, 0.36], [-0.36, 0], [0, -0.36]], MARK);
    } else if (isUpper && this.heading(track) !== null) {
      this.polygon(pixel, this.heading(track), [[0.62, 0], [-0.45, 0.42], [-0.22, 0], [-0.45, -0.42]], colour);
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

  polygon([x, y], angle, corners, colour) {
    const [cos, sin] = [Math.cos(angle) * this.rem, Math.sin(angle) * this.rem];
    this.stroke([...corners, corners[0]].map(([u, v]) => [x + u * cos - v * sin, y + u * sin + v * cos]), SEA, 0.2);
    this.fill(colour);
  }

  /** The most telling come first. A thing that two sensors see is named once. */
  labels(tracks, shapes, chains) {
    const chained = new Set(chains.flatMap((chain) => chain.marks));
    const named = [];
    for (const track of tracks.toSorted((a, b) => b.silence - a.silence).filter((it) => it.silence || !chained.has(it))) {
      const pixel = this.at(track.last);
      const isTwin = ([topic, x, y]) => topic !== track.topic && Math.hypot(x - pixel[0], y - pixel[1]) < this.rem;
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
      [x + gap * 0.8, x - gap * 0.8 - width].map((left) => [left, y + side * (gap * 0.6 + 0.5 * rem)]),
    );
    const covers = (left, middle, reach) => ([l, m, w = 0]) => Math.abs(m - middle) < reach && left < l + w && l < left + width;
    const costs = corners.map(([left, middle], corner) => {
      if (left < 0 || left + width > projection.width || this.taken.some(covers(left, middle, 1.1 * rem))) return Infinity;
      const covered = this.inked.filter(covers(left, middle, 0.6 * rem)).length;
      return corner === lastCorners.get(text) ? covered / 2 - LOYALTY : covered;
    });
    const best = costs.indexOf(Math.min(...costs));
    if (costs[best] === Infinity) return;
    lastCorners.set(text, best);
    this.taken.push([...corners[best], width]);
    this.write(text, ...corners[best], colour, 0.9, weight);
  }
}
