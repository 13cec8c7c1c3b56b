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

  resize(width, height) {
    Object.assign(this, { width, height });
  }

  /** Pixels per degree of latitude. */
  get scale() {
    return this.zoom * FILL * Math.min(this.height / this.extent[0], this.width / this.extent[1]);
  }

  get metresPerPixel() {
    return METRES_PER_DEGREE / this.scale;
  }

  pixel(latitude, longitude) {
    const { scale } = this;
    const x = (this.unwrapped(longitude) - this.longitude) * this.squeeze * scale;
    return [this.width / 2 + x, this.height / 2 - (latitude - this.latitude) * scale];
  }

  degrees(x, y) {
    const { scale } = this;
    return [
      this.latitude - (y - this.height / 2) / scale,
      this.longitude + (x - this.width / 2) / scale / this.squeeze,
    ];
  }

  pan(dx, dy) {
    [this.latitude, this.longitude] = this.degrees(this.width / 2 - dx, this.height / 2 - dy);
  }

  zoomAt(x, y, factor) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.zoom = Math.max(0.25, Math.min(this.zoom * factor, 10_000));
    this.pan(x - this.width / 2, y - this.height / 2);
  }
}
