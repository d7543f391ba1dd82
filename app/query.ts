export type SearchParams = Promise<Record<string, string | string[] | undefined>>;

/** A page's query string, with one value to a name and no empty ones. */
export type Query = Record<string, string | undefined>;

export async function readQuery(searchParams: SearchParams): Promise<Query> {
  const entries = Object.entries(await searchParams).map(([name, value]) => [name, storable([value].flat()[0])]);
  return Object.fromEntries(entries.filter(([, value]) => value)) as Query;
}

/** Next hands over path segments still encoded. */
export function readSegment(segment: string): string {
  return storable(decodeURIComponent(segment));
}

/** Undefined unless the text is a number that an Int column can hold. */
export function wholeNumber(text: string | undefined): number | undefined {
  return text !== undefined && /^\d+$/.test(text) && Number(text) < 2 ** 31 ? Number(text) : undefined;
}

/** The place in a history that `SlicePager` has put in the query string. */
export function cursorOf({ before, after }: Query) {
  return { before: wholeNumber(before), after: wholeNumber(after) };
}

/** PostgreSQL refuses even to compare with a NUL. */
function storable(text = ''): string {
  return text.replaceAll('\0', '\uFFFD');
}
