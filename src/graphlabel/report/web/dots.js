/** Drawing dots straight into a canvas's pixels, which stays quick for millions of them. */

const swatch = new OffscreenCanvas(1, 1).getContext("2d");
const channelsByColour = new Map();

/** Give a CSS colour's red, green and blue. */
export function channels(colour) {
  if (!channelsByColour.has(colour)) {
    swatch.fillStyle = colour;
    channelsByColour.set(
      colour,
      swatch.fillStyle.match(/\w\w/g).map((hex) => Number.parseInt(hex, 16)),
    );
  }
  return channelsByColour.get(colour);
}

export class Dots {
  /** Start a picture of the canvas's size, in a background colour. */
  constructor(pen, background) {
    const { width, height } = pen.canvas;
    this.pen = pen;
    pen.fillStyle = background;
    pen.fillRect(0, 0, width, height);
    this.image = pen.getImageData(0, 0, width, height);
  }

  /** Give a function that draws a dot of this radius, at a place in CSS pixels. */
  brush(radius) {
    const { data, width, height } = this.image;
    const ratio = devicePixelRatio;
    const reach = Math.ceil(radius * ratio);
    const [offsets, covers] = [[], []];
    for (let down = -reach; down <= reach; down++) {
      for (let across = -reach; across <= reach; across++) {
        const cover = Math.min(1, radius * ratio + 0.5 - Math.hypot(across, down));
        if (cover <= 0) continue;
        offsets.push(4 * (down * width + across));
        covers.push(cover);
      }
    }
    return (x, y, colour, opacity) => {
      const column = Math.round(x * ratio);
      const row = Math.round(y * ratio);
      if (column < reach || column >= width - reach || row < reach || row >= height - reach) return;
      const middle = 4 * (row * width + column);
      for (let at = 0; at < offsets.length; at++) {
        const pixel = middle + offsets[at];
        const share = opacity * covers[at];
        data[pixel] += share * (colour[0] - data[pixel]);
        data[pixel + 1] += share * (colour[1] - data[pixel + 1]);
        data[pixel + 2] += share * (colour[2] - data[pixel + 2]);
      }
    };
  }

  finish() {
    this.pen.putImageData(this.image, 0, 0);
  }
}
