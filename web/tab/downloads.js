// Downloads are kept in the browser's own file system. They can be larger than a tab's memory.
const FOLDER = "sayso-models";

async function folder() {
  return (await navigator.storage.getDirectory()).getDirectoryHandle(FOLDER, { create: true });
}

/**
 * The file of this digest, if it is here and whole.
 * @param {string} digest
 * @param {number} size
 */
export async function kept(digest, size) {
  const handle = await (await folder()).getFileHandle(digest).catch(() => undefined);
  const file = await handle?.getFile();
  return file?.size === size ? file : undefined;
}

/**
 * Keeps all of the stream, or none of it.
 * @param {string} digest
 * @param {ReadableStream<Uint8Array>} stream
 */
export async function keep(digest, stream) {
  const handle = await (await folder()).getFileHandle(digest, { create: true });
  try {
    await stream.pipeTo(await /** @type {any} */ (handle).createWritable());
  } catch (error) {
    if (/** @type {Error} */ (error).name !== "QuotaExceededError") throw error;
    throw new Error("The browser has no room for the download. Remove others, or pick the model from disk.");
  }
}

export async function removeDownloads() {
  await folder(); // so that there is one to remove
  await (await navigator.storage.getDirectory()).removeEntry(FOLDER, { recursive: true });
}
