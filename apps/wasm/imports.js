import * as browserText from "./text.js";
