/** The items of a list as its user wrote it, which may be as its only item. */
export function itemsOf<Item>(list: unknown): Item[] {
  return [list].flat().filter((item) => item != null) as Item[];
}
