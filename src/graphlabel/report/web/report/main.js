/** The offline report. */

import { pageData, start } from "../app.js";
import { Run } from "../run.js";
import { state } from "../state.js";
import { HeldSource } from "./held_source.js";

const data = pageData();
state.run = new Run(data);
state.source = new HeldSource(data);
await start();
state.source.prepare();
