import fc from 'fast-check';

export const FUZZ = { seed: 9, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** One of the texts, with a few pieces cut out or put in. */
export function damaged(...texts: string[]): fc.Arbitrary<string> {
  const edit = fc.tuple(
    fc.nat(1000),
    fc.nat(4),
    fc.constantFrom('', "'", '"', '(', ')', ',', ' ', '\\', '9', '-', 'E', ';'),
  );
  return fc
    .tuple(fc.constantFrom(...texts), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([text, edits]) =>
      edits.reduce(
        (sql, [at, cut, put]) => sql.slice(0, at % sql.length) + put + sql.slice((at % sql.length) + cut),
        text,
      ),
    );
}
