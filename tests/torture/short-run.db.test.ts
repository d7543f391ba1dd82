import { describe, expect, onTestFinished, test } from 'vitest';
import { createScratch } from '@/demo/servers/scratch';
import { missing } from '@/tests/support/servers';
import { FAULTS } from '@/torture/faults';
import { FLOWS } from '@/torture/flows';
import { Results } from '@/torture/results';
import { torture } from '@/torture/run';

describe.skipIf(missing('postgres-18', 'mysql-8.4'))('a short torture run', () => {
  test('finds nothing wrong', async () => {
    const scratch = await createScratch('torture');
    onTestFinished(() => scratch.remove());
    const results = new Results(scratch.path, 'A short run', () => {});
    // A broker's start and a lease's expiry would each take as long as all the rest.
    const flows = FLOWS.filter(({ name }) => ['postgres_postgres', 'postgres_files', 'mysql_postgres'].includes(name));
    const kinds = Object.keys(FAULTS).filter((kind) => kind !== 'takeover');
    const stop = new AbortController().signal;
    await torture(
      { seed: 1, flows, kinds, faults: 12, inFlight: 4, uowsPerSecond: 10, seconds: 60, soak: false, stop },
      results,
    );

    expect(results.passed, results.report()).toBe(true);
    expect(results.hits).toBeGreaterThan(5);
    for (const { through } of results.checkers.values()) expect(through).toBeGreaterThan(20);
  });
});
