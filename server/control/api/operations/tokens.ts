import { operation, text } from '@/server/control/api/operation';
import { moveTokens, previewMove } from '@/server/control/tokens/move';
import { generateTokens, printTokens, recoverTokens } from '@/server/control/tokens/print';
import { moveRequest } from '@/server/schemas/token-place';

export const tokenOperations = {
  'GET /applications/{name}/token-file': operation({
    summary: "An application's tokens as a restart token file",
    role: 'viewer',
    input: { name: text },
    run: (actor, { name }) => printTokens(actor, name),
  }),
  'POST /groups/{name}/current-tokens': operation({
    summary: 'Generate the tokens of the end of the source log',
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => generateTokens(actor, name),
  }),
  'POST /applications/{name}/recover': operation({
    summary: "Read a stopped application's tokens from its target",
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => recoverTokens(actor, name),
  }),
  'POST /applications/{name}/tokens/preview': operation({
    summary: 'Count what a move of the tokens would deliver again or skip',
    role: 'dba',
    input: { name: text, move: moveRequest },
    run: async (actor, { name, move }) => ({ tables: await previewMove(actor, name, move) }),
  }),
  'POST /applications/{name}/tokens/move': operation({
    summary: 'Move the tokens to a place, or as a restart token file says',
    role: 'dba',
    input: { name: text, move: moveRequest },
    run: async (actor, { name, move }) => ({ tables: await moveTokens(actor, name, move) }),
  }),
};
