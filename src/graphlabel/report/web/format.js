/** Numbers and sentences as the page writes them. */

/** The run's confidences and chances are whole numbers from 0 to this. */
export const CERTAIN = 10_000;

const WHOLE = new Intl.NumberFormat("en");
const RIGHT_TO_LEFT = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]";
const RIGHT_TO_LEFT_RUN = new RegExp(`${RIGHT_TO_LEFT}(?:[ _>/-]*${RIGHT_TO_LEFT})*`, "g");

export const number = (value) => WHOLE.format(value);
export const percent = (share) => (share == null ? "" : `${Math.round(100 * share)}%`);
export const chance = (value) => percent(value / CERTAIN);
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

/** Keep Arabic or Hebrew names in an English sentence from carrying off the figures beside them. */
export const isolated = (sentence) => sentence.replace(RIGHT_TO_LEFT_RUN, "\u2068$&\u2069");
