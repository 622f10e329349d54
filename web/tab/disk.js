// Finds the model among files that the user picked.

/**
 * What the parts of a split GGUF have in common.
 * @param {string} name
 */
export function wholeName(name) {
  return name.replace(/-\d{5}-of-\d{5}\.gguf$/, ".gguf");
}

/**
 * @param {File[]} picked
 * @returns {import("./engine.js").Model}
 */
export function modelAmong(picked) {
  const files = picked.filter((file) => file.webkitRelativePath.split("/").length <= 2);
  const names = files.map((file) => file.name);
  const weights = names.find((name) => name.endsWith(".safetensors"));
  if (weights) return { name: files[0].webkitRelativePath.split("/")[0] || weights, files };

  const ggufs = names.filter((name) => name.endsWith(".gguf") && !name.startsWith("mmproj"));
  const models = [...new Set(ggufs.map(wholeName))];
  if (models.length === 0) throw new Error("There is no .gguf or .safetensors file among those.");
  if (models.length > 1) throw new Error(`Pick just one of ${models.join(", ")}.`);
  return { name: models[0], files: files.filter(({ name }) => ggufs.includes(name)), gguf: ggufs[0] };
}
