// The module that Emscripten builds from apps/wasm.
interface Sayso {
  mount(folder: string, files: { name: string; data: Pick<Blob, "size" | "slice"> }[]): void;
  start(id: number, path: string, body: string): void;
  _sayso_cancel(id: number): void;
}

export default function instantiate(host: {
  reply(id: number, status: number, body: string): void;
}): Promise<Sayso>;
