// An Emscripten library: it carries values between the module's memory and JavaScript.
addToLibrary({
  // A decoder takes no shared memory, hence the copy.
  $takeText: (start, size) =>
    new TextDecoder("utf-8", { ignoreBOM: true }).decode(HEAPU8.slice(start, start + size)),

  $giveText__deps: ["$stringToNewUTF8", "$lengthBytesUTF8"],
  $giveText: (text, size) => {
    {{{ makeSetValue("size", 0, "lengthBytesUTF8(text)", "*") }}};
    return stringToNewUTF8(text);
  },

  $mount__deps: ["$FS", "$WORKERFS"],
  $mount: (folder, blobs) => {
    FS.mkdir(folder);
    FS.mount(WORKERFS, { blobs }, folder);
  },

  $start__deps: ["$stringToNewUTF8", "free"],
  $start: (id, path, body) => {
    const texts = [path, body].map(stringToNewUTF8);
    _sayso_start(id, ...texts.map(BigInt));
    for (const text of texts) _free(text);
  },

  browser_reply__sig: "viipp",
  browser_reply__proxy: "sync",
  browser_reply__deps: ["$takeText"],
  browser_reply: (id, status, body, size) => Module["reply"](id, status, takeText(body, size)),

  browser_is_mark__sig: "ii",
  browser_is_mark: (code) => browserText.isMark(code),

  browser_normalise__sig: "pppip",
  browser_normalise__deps: ["$takeText", "$giveText"],
  browser_normalise: (text, size, form, newSize) =>
    giveText(browserText.normalise(takeText(text, size), form), newSize),

  browser_pattern_problem__sig: "ppp",
  browser_pattern_problem__deps: ["$UTF8ToString", "$giveText"],
  browser_pattern_problem: (pattern, size) =>
    giveText(browserText.patternProblem(UTF8ToString(pattern)), size),

  browser_mark_cuts__sig: "vpppp",
  browser_mark_cuts__deps: ["$UTF8ToString", "$takeText"],
  browser_mark_cuts: (pattern, text, size, cuts) => {
    for (const at of browserText.cuts(UTF8ToString(pattern), takeText(text, size))) {
      HEAPU8[cuts + at] = 1;
    }
  },
});
