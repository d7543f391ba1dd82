import { expecting } from './casts';
import { BadExpression, BOOLEAN, lift, type Term, TEXT } from './term';

const escaped = (character: string) => `\\u{${character.codePointAt(0)!.toString(16)}}`;

/**
 * One regular expression for each piece between two `%`. A piece has a fixed length, so its first match is as good as
 * any, and no pattern can make the search backtrack.
 */
function piecesOf(pattern: string, ignoresCase: boolean): RegExp[] {
  const pieces = [''];
  for (const [token, quoted] of pattern.matchAll(/\\(.)|./gsu)) {
    if (token === '%') pieces.push('');
    else pieces[pieces.length - 1] += token === '_' ? '.' : escaped(quoted ?? token);
  }
  const last = pieces.length - 1;
  return pieces.map(
    (piece, at) =>
      new RegExp(`${piece}${at === last ? '$' : ''}`, `${at === 0 ? 'y' : 'g'}su${ignoresCase ? 'i' : ''}`),
  );
}

export function like(word: string, text: Term, pattern: Term): Term<boolean> {
  if (typeof pattern.literal !== 'string') throw new BadExpression(`the pattern of ${word} must be a quoted text`);
  const pieces = piecesOf(pattern.literal, word.endsWith('ILIKE'));
  return lift(BOOLEAN, expecting('text', TEXT, text, word), (value) => {
    let at = 0;
    for (const piece of pieces) {
      piece.lastIndex = at;
      if (!piece.test(value)) return false;
      at = piece.lastIndex;
    }
    return true;
  });
}
