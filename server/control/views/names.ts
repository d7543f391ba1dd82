// Names are searched and sorted here, because the two metadata providers disagree on case, wildcards and order.

/** Puts `t2` before `t10`. */
export const compareNames = new Intl.Collator('en', { numeric: true }).compare;

/** Accepts the names that hold every word of `search`, in any case. */
export function nameMatcher(search = ''): (name: string) => boolean {
  const fold = (text: string) => text.normalize().toLowerCase();
  const words = fold(search).split(/\s+/).filter(Boolean);
  return (name) => words.every((word) => fold(name).includes(word));
}
