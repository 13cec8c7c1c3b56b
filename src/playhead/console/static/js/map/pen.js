// Lines, text and the map's grid on a canvas, sized in rem like the rest of the page.

import { roundUp } from "../format.js";

const [SEA, GRID, DIM] = ["#0c1a2b", "#8fc4ff14", "#7f92ad"];

export class Pen {
  constructor(context, projection) {
    const { fontSize, fontFamily } = getComputedStyle(document.documentElement);
    Object.assign(this, { context, projection, fontFamily, rem: parseFloat(fontSize) });
    Object.assign(context, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
  }

  polygon([x, y], angle, corners, colour) {
    const [cos, sin] = [Math.cos(angle) * this.rem, Math.sin(angle) * this.rem];
    this.stroke(
      [...corners, corners[0]].map(([u, v]) => [x + u * cos - v * sin, y + u * sin + v * cos]),
      SEA,
      0.2,
    );
    this.fill(colour);
  }

  stroke(pixels, colour, width, alpha = 1, dashes = []) {
    this.context.beginPath();
    for (const pixel of pixels) this.context.lineTo(...pixel);
    this.outline(colour, width, alpha, dashes);
  }

  outline(colour, width, alpha = 1, dashes = []) {
    Object.assign(this.context, {
      strokeStyle: colour,
      lineWidth: width * this.rem,
      globalAlpha: alpha,
    });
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
    const [[north, west], [south, east]] = [
      projection.degrees(0, 0),
      projection.degrees(width, height),
    ];
    const lines = (low, high, pixels, [negative, positive], draw) => {
      const step = roundUp(((high - low) * 8 * rem) / pixels);
      const decimals = Math.max(0, -Math.floor(Math.log10(step)));
      for (let count = Math.ceil(low / step); count * step < high; count += 1) {
        const degrees = count * step - 360 * Math.round((count * step) / 360);
        draw(
          (count * step - low) / (high - low),
          `${Math.abs(degrees).toFixed(decimals)}°${degrees < 0 ? negative : positive}`,
        );
      }
    };
    lines(south, north, height, "SN", (share, text) => {
      const y = height * (1 - share);
      this.stroke(
        [
          [0, y],
          [width, y],
        ],
        GRID,
        0.07,
      );
      if (y > 1.5 * rem && y < height - 3.5 * rem)
        this.write(text, 0.6 * rem, y - 0.6 * rem, DIM, 0.72);
    });
    lines(west, east, width, "WE", (share, text) => {
      const x = width * share;
      this.stroke(
        [
          [x, 0],
          [x, height],
        ],
        GRID,
        0.07,
      );
      if (x < width - 4.5 * rem) this.write(text, x + 0.35 * rem, height - 0.8 * rem, DIM, 0.72);
    });
  }

  scaleBar() {
    const {
      rem,
      projection: { width, height, metresPerPixel },
    } = this;
    const metres = roundUp(4 * rem * metresPerPixel);
    const [right, y] = [width - 1.2 * rem, height - 2.2 * rem];
    const left = right - metres / metresPerPixel;
    this.stroke(
      [
        [left, y - 0.3 * rem],
        [left, y],
        [right, y],
        [right, y - 0.3 * rem],
      ],
      DIM,
      0.1,
    );
    this.write(
      metres < 1000 ? `${+metres.toPrecision(1)} m` : `${metres / 1000} km`,
      left + 0.4 * rem,
      y - 0.7 * rem,
      DIM,
      0.8,
    );
  }
}
