export type ArrayItem = string | null | ArrayItem[];

/** Splits text at braces, commas and quoted strings, whose escapes it resolves. */
function* scan(text: string): Generator<{ token: string; quoted: boolean }> {
  let open: string[] | undefined;
  // One pattern for a whole string would overflow the stack on a long one.
  for (const [token] of text.matchAll(/\\.|[{},"]|[^{},"\\]+/gs)) {
    if (token === '"') {
      if (open) yield { token: open.join(''), quoted: true };
      open = open ? undefined : [];
    } else if (open) open.push(token.startsWith('\\') ? token.slice(1) : token);
    else if (token !== ',') yield { token, quoted: false };
  }
}

/** The items of a canonical array such as `{1,"a b",NULL}`, without any bounds. */
export function parseArrayLiteral(text: string): ArrayItem[] {
  const outermost: ArrayItem[] = [];
  const open = [outermost];
  for (const { token, quoted } of scan(text.slice(text.indexOf('{')))) {
    const items = open.at(-1)!;
    if (quoted) items.push(token);
    else if (token === '{') items.push((open[open.length] = []));
    else if (token === '}') open.pop();
    else items.push(token === 'NULL' ? null : token);
  }
  return outermost[0] as ArrayItem[];
}

/** An hstore such as `"a"=>"1", "b"=>NULL` as a JSON object, with its keys in Debezium's order: a Java HashMap's. */
export function hstoreAsJson(text: string): string {
  const parts = [...scan(text)].map(({ token, quoted }) =>
    quoted ? JSON.stringify(token) : token.replace('=>', ':').replace('NULL', 'null').replace(' ', ','),
  );
  const pairs = [...parts.join('').matchAll(/("[^"\\]*(?:\\.[^"\\]*)*"):(?:null|"[^"\\]*(?:\\.[^"\\]*)*")/g)];
  let buckets = 16;
  while (pairs.length > 0.75 * buckets) buckets *= 2;
  const placed = pairs.map(([pair, key]) => ({ pair, bucket: javaHash(JSON.parse(key!) as string) & (buckets - 1) }));
  return `{${placed
    .sort((a, b) => a.bucket - b.bucket)
    .map(({ pair }) => pair)
    .join()}}`;
}

function javaHash(text: string): number {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return hash ^ (hash >>> 16);
}
