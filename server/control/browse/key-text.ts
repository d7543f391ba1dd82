const PART = /\s*(?:"((?:[^"]|"")*)"\s*|([^,]*))(?:,|$)/gy;

/** A row's key as users see and type it: values with commas between, in double quotes where they would be unclear. */
export function keyText(values: string[]): string {
  const isClear = (value: string) => !(values.length > 1 ? /^$|^["\s]|\s$|,/ : /^$|^["\s]|\s$/).test(value);
  return values.map((value) => (isClear(value) ? value : `"${value.replaceAll('"', '""')}"`)).join(', ');
}

/** The values that `text` gives for a key of so many columns. It may give only the first few. */
export function parseKey(text: string, columnCount: number): string[] {
  if (columnCount === 1 && !/^\s*".*"\s*$/s.test(text)) return [text.trim()];
  return [...text.matchAll(PART)]
    .filter(([whole]) => whole !== '')
    .map(([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? plain!.trim());
}
