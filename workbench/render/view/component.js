// The view in the app, under a box for live typing.

const LONGEST_EDITABLE = 100_000;
const mounted = new WeakMap();

class Editor {
  /** One edit is on its way at a time, so fast typing never queues up behind itself. */
  constructor(parent, send) {
    this.box = Object.assign(document.createElement("textarea"), {
      className: "editor", rows: 2, dir: "auto", spellcheck: false, ariaLabel: "Text",
      placeholder: "Type or paste text to see its tokens",
    });
    parent.append(this.box);
    this.send = send;
    this.box.oninput = () => this.flush();
  }

  flush() {
    const text = this.box.value.toWellFormed();
    if (this.awaited || text === this.sent) return;
    this.awaited = setTimeout(() => this.answered(), 1500);
    this.send((this.sent = text));
  }

  answered() {
    clearTimeout(this.awaited);
    this.awaited = null;
    this.flush();
  }

  show({ text, record, isTyped }) {
    if (record !== this.record || (!isTyped && text !== this.text)) {
      this.box.hidden = text.length > LONGEST_EDITABLE;
      this.box.value = this.box.hidden ? "" : text;
      this.sent = this.box.value;
    }
    [this.record, this.text] = [record, text];
    this.answered();
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!mounted.has(parentElement)) {
    const parts = {};
    parts.editor = new Editor(parentElement, (text) => parts.send("typed", { text }));
    parts.view = new View(parentElement, (name, value) => parts.send(name, { value }));
    mounted.set(parentElement, parts);
  }
  const parts = Object.assign(mounted.get(parentElement), { send: setTriggerValue });
  parts.view.show(data);
  parts.editor.show(parts.view.model);
  if (parts.view.model.isFixed) parts.editor.box.hidden = true;
}
