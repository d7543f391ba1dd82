import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { ExtractSpec } from '@/server/pipeline/specs';
import type { StoredState } from '@/server/targets/sql/dialect';
import type { ApplicationState } from '@/server/targets/target';

/** The target's tokens, if they say where each of the spec's tables stands. */
export function requireDelivered({ tables, target }: ExtractSpec, stored: StoredState | undefined): ApplicationState {
  const state = stored?.applicationId === target.applicationId ? stored.state : undefined;
  const unready = tables.find(({ shape, registrationId }) => {
    const table = state?.tables[qualifiedName(shape)];
    return table?.phase !== 'streaming' || table.registrationId !== registrationId;
  });
  if (!unready) return state!;
  throw new TailraceError(
    'busy',
    `${target.application} has not finished loading ${qualifiedName(unready.shape)}, so there is nothing to compare yet.`,
    `Start it if it is not running, and let it finish: \`tailrace wait ${target.application}\`.`,
  );
}
