// From degrees to pixels: a flat map, true to scale at its middle, that can be panned and zoomed.

const METRES_PER_DEGREE = 111_320;
const LEAST_DEGREES = 0.002;
const FILL = 0.88;

export class Projection {
  /** `points` are pairs of latitude and longitude, all of which fit until the user zooms. */
  constructor(points) {
    this.meridian = points[0][1];
    const range = (values) =>
      values.reduce(
        ([low, high], it) => [Math.min(low, it), Math.max(high, it)],
        [Infinity, -Infinity],
      );
    const [south, north] = range(points.map(([latitude]) => latitude));
    const [west, east] = range(points.map(([, longitude]) => this.unwrapped(longitude)));
    this.squeeze = Math.max(Math.cos(((south + north) / 2) * (Math.PI / 180)), 0.05);
    this.middle = [(south + north) / 2, (west + east) / 2];
    this.extent = [north - south, (east - west) * this.squeeze].map((degrees) =>
      Math.max(degrees, LEAST_DEGREES),
    );
    this.fit();
  }

  /** So that a track which crosses the date line stays in one piece. */
  unwrapped(longitude) {
    return longitude - 360 * Math.round((longitude - this.meridian) / 360);
  }

  fit() {
    [this.latitude, this.longitude] = this.middle;
    this.zoom = 1;
  }

  /** What fits lies below `top`. */
  resize(width, height, top) {
    Object.assign(this, { width, height, top, centre: [width / 2, (top + height) / 2] });
  }

  /** Pixels per degree of latitude. */
  get scale() {
    const room = Math.max(this.height - this.top, 1);
    return this.zoom * FILL * Math.min(room / this.extent[0], this.width / this.extent[1]);
  }

  get metresPerPixel() {
    return METRES_PER_DEGREE / this.scale;
  }

  pixel(latitude, longitude) {
    const { scale } = this;
    const x = (this.unwrapped(longitude) - this.longitude) * this.squeeze * scale;
    return [this.centre[0] + x, this.centre[1] - (latitude - this.latitude) * scale];
  }

  degrees(x, y) {
    const { scale } = this;
    return [
      this.latitude - (y - this.centre[1]) / scale,
      this.longitude + (x - this.centre[0]) / scale / this.squeeze,
    ];
  }

  pan(dx, dy) {
    [this.latitude, this.longitude] = this.degrees(this.centre[0] - dx, this.centre[1] - dy);
  }

  zoomAt(x, y, factor) {
    this.pan(this.centre[0] - x, this.centre[1] - y);
    this.zoom = Math.max(0.25, Math.min(this.zoom * factor, 10_000));
    this.pan(x - this.centre[0], y - this.centre[1]);
  }
}
