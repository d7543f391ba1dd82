import { metadata } from '@/server/control/metadata';
import type { Activity } from '@/server/schemas/activity';
import { WAITING_STATES } from '@/server/schemas/schema-changes';

/** Something that a running application leaves to a person. It holds no row data. */
export interface Decision {
  about: 'schema-changes' | 'parked-rows';
  message: string;
  fix: string;
}

/** Returns the function that gives an application's. */
export async function readDecisions(): Promise<(name: string, activity: Activity | null) => Decision[]> {
  const waiting = await (
    await metadata()
  ).schemaChange.findMany({
    where: { state: { in: WAITING_STATES } },
    select: { applicationName: true, tableName: true },
  });
  return (name, activity) => {
    const [table, ...others] = new Set(
      waiting.filter((row) => row.applicationName === name).map((row) => row.tableName),
    );
    const parked = activity?.parkedRows;
    const decisions: Decision[] = [];
    if (table !== undefined) {
      decisions.push({
        about: 'schema-changes',
        message: `A change to ${table}${others.length > 0 ? ` and ${others.length} more` : ''} waits for approval.`,
        fix: `See \`tailrace schema-changes list ${name}\`.`,
      });
    }
    if (parked) {
      decisions.push({
        about: 'parked-rows',
        message: `The target has refused ${parked === 1 ? '1 row, which is' : `${parked} rows, which are`} parked.`,
        fix: `See \`tailrace parked list ${name}\`.`,
      });
    }
    return decisions;
  };
}
