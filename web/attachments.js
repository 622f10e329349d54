// Files from the picker, a drop or the microphone. They travel inline, so the server keeps none.
import { button, byId, fill, make } from "./dom.js";

const SAMPLE_RATE = 16000;

export class Attachments {
  /** @type {{ name: string, data: string }[]} */
  files = [];
  /** @type {MediaRecorder | undefined} */
  #recorder;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    const picker = /** @type {HTMLInputElement} */ (byId("picker"));
    byId("browse").onclick = () => picker.click();
    picker.onchange = () => this.#attempt(this.#add([...(picker.files ?? [])]));
    picker.onclick = () => (picker.value = ""); // or the same file could not be picked twice
    byId("record").onclick = () => this.#attempt(this.#toggleRecording());

    // A file that missed the box would replace the page, and the draft with it.
    document.ondragover = document.ondrop = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").classList.toggle("over", event.type === "dragover");
      if (event.type === "drop") this.#attempt(this.#add([...event.dataTransfer.files]));
    };
    document.ondragleave = () => byId("drop").classList.remove("over");
  }

  clear() {
    this.files = [];
    this.#draw();
  }

  /** @param {Promise<void>} work */
  #attempt(work) {
    work.catch((error) => (byId("state-error").textContent = error.message));
  }

  /** @param {File[]} files */
  async #add(files) {
    if (byId("attach").hidden) throw new Error("This engine reads text only.");
    for (const file of files) {
      this.files.push({ name: file.name, data: await dataUrlOf(file) });
      this.#draw();
      this.#changed();
    }
  }

  #draw() {
    const items = this.files.map((file, index) => {
      const remove = () => {
        this.files.splice(index, 1);
        this.#draw();
        this.#changed();
        byId("browse").focus();
      };
      const name = make("bdi", {}, file.name);
      return make("li", { className: "chip" }, name, button("×", remove, `Remove ${file.name}`));
    });
    fill(byId("files"), items);
  }

  async #toggleRecording() {
    if (this.#recorder) return this.#recorder.stop();
    if (!navigator.mediaDevices) throw new Error("The microphone needs HTTPS or localhost.");
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    /** @type {BlobEvent} */
    const { data } = await new Promise((resolve) => {
      this.#recorder = Object.assign(new MediaRecorder(stream), { ondataavailable: resolve });
      this.#recorder.start();
      showRecording(true);
    });
    this.#recorder = undefined;
    showRecording(false);
    for (const track of stream.getTracks()) track.stop();
    await this.#add([new File([await asWave(data)], "recording.wav")]);
  }
}

/** @param {boolean} on */
function showRecording(on) {
  byId("record").textContent = on ? "Stop" : "Record";
  byId("record").setAttribute("aria-pressed", String(on));
}

/**
 * @param {File} file
 * @returns {Promise<string>}
 */
function dataUrlOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error(`"${file.name}" cannot be read.`));
    reader.readAsDataURL(file);
  });
}

/**
 * Browsers record WebM or MP4, which by its name would count as video.
 * @param {Blob} recording
 */
async function asWave(recording) {
  const decoder = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const sound = await decoder.decodeAudioData(await recording.arrayBuffer());
  const samples = Int16Array.from(sound.getChannelData(0), (x) => Math.max(-1, Math.min(1, x)) * 32767);
  const words = (/** @type {number[]} */ ...values) => new Uint32Array(values);
  const halves = (/** @type {number[]} */ ...values) => new Uint16Array(values);
  const format = [words(16), halves(1, 1), words(SAMPLE_RATE, 2 * SAMPLE_RATE), halves(2, 16)];
  const size = samples.byteLength;
  return new Blob(["RIFF", words(36 + size), "WAVEfmt ", ...format, "data", words(size), samples]);
}
