// A long list of which only the rows in view exist. Every row's height is known beforehand.

import { h, refill } from "../common/dom.js";
import { lastUpTo } from "./trace.js";

const BEYOND = 300; // pixels drawn above and below the view

export class RowWindow {
  items = [];
  /** Whether the view keeps to the end as the list grows. */
  following = true;
  #tops = [0];
  #drawn = new Map();
  #scrolledTo = 0;

  /** `height(item)` is in rem. An item's `content` is drawn again when its `version` changes. */
  constructor({ label, height, version, content, decorate, signal }) {
    Object.assign(this, { height, version, content, decorate });
    this.feed = h("div.feed", { role: "feed", "aria-label": label });
    this.element = h("div.window", { onscroll: () => this.#scrolled() }, this.feed);
    const sizes = new ResizeObserver(() => this.show(this.items));
    sizes.observe(this.element);
    signal.addEventListener("abort", () => sizes.disconnect());
  }

  get isAtEnd() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight < 4;
  }

  show(items) {
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    this.items = items;
    this.#tops = [0];
    for (const item of items) this.#tops.push(this.#tops.at(-1) + rem * this.height(item));
    this.feed.style.height = `${this.#tops.at(-1)}px`;
    if (this.following) this.#scrollTo(this.#tops.at(-1));
    this.#draw();
  }

  /** Scrolls as little as brings an item into view, and returns its element. */
  reveal(index) {
    const { scrollTop, clientHeight } = this.element;
    this.following = false;
    this.#scrollTo(
      Math.min(this.#tops[index], Math.max(scrollTop, this.#tops[index + 1] - clientHeight)),
    );
    this.#draw();
    return this.#drawn.get(this.items[index])?.element;
  }

  #scrollTo(top) {
    this.element.scrollTop = top;
    this.#scrolledTo = this.element.scrollTop;
  }

  #scrolled() {
    const { scrollTop } = this.element;
    if (scrollTop === this.#scrolledTo) return; // it was not the user
    this.#scrolledTo = scrollTop;
    this.following = this.isAtEnd;
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.element;
    const at = (pixel) => lastUpTo(this.#tops, pixel, (top) => top);
    const first = Math.max(0, at(scrollTop - BEYOND));
    const wanted = this.items.slice(first, at(scrollTop + clientHeight + BEYOND) + 1);
    for (const [item, { element }] of this.#drawn) {
      // The row with the focus stays, or the keyboard would lose its place.
      if (
        wanted.includes(item) ||
        (element.contains(document.activeElement) && this.items.includes(item))
      )
        continue;
      element.remove();
      this.#drawn.delete(item);
    }
    wanted.forEach((item, n) => this.#drawRow(item, first + n));
  }

  #drawRow(item, index) {
    if (!this.#drawn.has(item)) {
      const element = h("article");
      const next = [...this.feed.children].find((other) => Number(other.ariaPosInSet) > index);
      this.feed.insertBefore(element, next ?? null);
      this.#drawn.set(item, { element });
    }
    const row = this.#drawn.get(item);
    if (row.version !== this.version(item)) refill(row.element, this.content(item));
    row.version = this.version(item);
    row.element.style.height = `${this.height(item)}rem`;
    row.element.style.top = `${this.#tops[index]}px`;
    Object.assign(row.element, { ariaPosInSet: index + 1, ariaSetSize: this.items.length });
    this.decorate(row.element, item);
  }
}
