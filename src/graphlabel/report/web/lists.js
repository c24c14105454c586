/** Reading the columns that `records.py` sends. */

const startsOf = new WeakMap();

/** Give one record's list from a `Lists` column: its values, or pairs of a class and a chance. */
export function listAt(column, row) {
  const { lengths, values, chances } = column;
  if (!startsOf.has(column)) {
    let end = 0;
    startsOf.set(
      column,
      Int32Array.from(lengths, (length) => {
        end += length;
        return end - length;
      }),
    );
  }
  const start = startsOf.get(column)[row];
  const list = values.slice(start, start + lengths[row]);
  return chances ? list.map((value, at) => [value, chances[start + at]]) : list;
}

/** Give one record's entry of each column, by the column's name. */
export function rowAt(columns, row) {
  const entry = (column) => (column?.lengths ? listAt(column, row) : column?.[row]);
  return Object.fromEntries(Object.entries(columns).map(([name, column]) => [name, entry(column)]));
}
