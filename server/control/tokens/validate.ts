import { type Checkpoint, checkpointFor, type RestartTokens, tokenThrough } from '@/server/changes/token';
import type { OpenedGroup } from '@/server/control/groups';
import { fromJson } from '@/server/control/metadata';
import { messageOf, TailraceError, toProblem } from '@/server/errors';
import { usingSource } from '@/server/sources';

export const CUT_OVER_FIX =
  'To cut over from PowerExchange: apply the Tailrace config, stop writes to the source, let PowerExchange deliver ' +
  'everything, then set the tokens to CURRENT_RESTART and let writes resume. Or keep writing, and load the tables afresh.';

/** Hex as users paste it: in any case, perhaps spaced, quoted or with the prefix that a database prints. */
export function parseHex(text: string): string | undefined {
  const digits = text
    .replace(/[\s"']/g, '')
    .replace(/^(\\x|0x)/i, '')
    .toUpperCase();
  return /^([\dA-F]{2})+$/.test(digits) ? digits : undefined;
}

/** Refuses tokens that did not come from this group's source, or that lie in its future. */
export async function requireOwnTokens({ row, source }: OpenedGroup, all: RestartTokens[]): Promise<void> {
  const digits = tokenThrough(fromJson<Checkpoint>(row.origin).position).length;
  const odd = all.find(({ sequence }) => sequence.length !== digits);
  if (odd) {
    const message = `The sequence token ${odd.sequence} is from PowerExchange or from another kind of source: those of ${row.name} have ${digits} digits.`;
    throw new TailraceError('bad-config', message, CUT_OVER_FIX);
  }
  await usingSource(source, async (opened) => {
    const present = await opened.currentPosition();
    for (const tokens of new Map(all.map((tokens) => [tokens.sequence + tokens.restart, tokens])).values()) {
      const refuse = (cause: string) =>
        new TailraceError(
          'bad-config',
          `The tokens ${tokens.sequence} and ${tokens.restart} are not from the source of ${row.name}. ${cause}`,
          `Take tokens from \`tailrace tokens generate ${row.name}\`. ${CUT_OVER_FIX}`,
        );
      await opened.verifyReader(source.captureId, checkpointFor(tokens)).catch((error) => {
        const { code } = toProblem(error);
        if (code !== 'gap' && code !== 'internal') throw error;
        throw refuse(
          code === 'gap'
            ? messageOf(error).split(/(?<=\.) /)[0]!
            : 'The restart token is from PowerExchange or from another kind of source.',
        );
      });
      if (checkpointFor(tokens).position > present) throw refuse('The source has not come that far.');
    }
  });
}
