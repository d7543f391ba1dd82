import { expect, test } from 'vitest';
import { formatTokenFile, parseTokenFile } from '@/server/control/tokens/token-file';

const tokens = { sequence: '00AB', restart: 'CD01' };
const CLEAN = 'public.a=00AB\npublic.a=CD01\nRESTART1=CURRENT_RESTART\nRESTART2=CURRENT_RESTART\n';

test.each([
  CLEAN,
  `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`,
  `<!-- a comment with no end\n\n  public.a = 00ab <!-- sequence -->\n\tpublic.a=\\xcd01\nrestart2=current_restart\nRestart1=Current_Restart`,
])('a token file means the same however it is typed (%#)', (text) => {
  expect(parseTokenFile(text)).toEqual({ explicit: new Map([['public.a', tokens]]), special: 'current' });
});

test.each([
  ['Tokens for March', /Line 1 .* neither NAME=TOKEN nor a comment/],
  ['a=00AB', /Line 1 .* a with 1 of 2 tokens/],
  ['a=00AB\na=XYZ', /Line 2 .* holds no token/],
  ['RESTART1=00AB', /Line 1 .* special override/],
  ['RESTART1=00AB\nRESTART2=CURRENT_RESTART', /Line 2 .* holds no token/],
])('%j is refused by its line', (text, message) => expect(() => parseTokenFile(text)).toThrow(message));

test('what is printed reads back, and zeros mean the oldest change', () => {
  const explicit = new Map([['public."a=b"', tokens]]);
  expect(parseTokenFile(formatTokenFile('note', explicit, tokens))).toEqual({ explicit, special: tokens });
  expect(parseTokenFile('RESTART1=0000\nRESTART2=00').special).toBe('oldest');
});
