export type ArrayItem = string | null | ArrayItem[];

const TOKENS = /[{}]|"(?:[^"\\]+|\\.)*"|[^{},"]+/gs;

/** The items of a canonical array such as `{1,"a b",NULL}`, without any bounds. */
export function parseArrayLiteral(text: string): ArrayItem[] {
  const outermost: ArrayItem[] = [];
  const open = [outermost];
  for (const [token] of text.slice(text.indexOf('{')).matchAll(TOKENS)) {
    const items = open.at(-1)!;
    if (token === '{') items.push((open[open.length] = []));
    else if (token === '}') open.pop();
    else if (token.startsWith('"')) items.push(token.slice(1, -1).replace(/\\(.)/gs, '$1'));
    else items.push(token === 'NULL' ? null : token);
  }
  return outermost[0] as ArrayItem[];
}
