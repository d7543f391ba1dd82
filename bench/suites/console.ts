import { openConsole } from '@/bench/console-session';
import { largeInstallation } from '@/bench/console-site';
import type { Suite } from '@/bench/suite';
import { formatBytes, formatCount } from '@/components/format';

const TARGET_MS = 200;
const WARM_UPS = 2;
const SAMPLES = 20;

/** Each page and API call that reads the metadata or the log, one request at a time, to its last byte. */
const suite: Suite = async (bench) => {
  const { tailrace, sizes, loggedFrom, registration, fileBytes } = await largeInstallation(bench);
  const { site, cookie } = await openConsole(tailrace);

  const [tables, lastTable] = [formatCount(sizes.tables), `public.t${sizes.tables}`];
  const [middleFile, middleToken] = [sizes.files >> 1, sizes.tokens >> 1];
  /** Each path, with text that its answer must hold. */
  const requests = {
    pages: {
      '/': `${formatCount(sizes.files)} log files`,
      '/groups': `${tables} tables`,
      '/extractions': 'warehouse',
      '/connections': 'PostgreSQL',
      '/config': 'public.*',
      '/registrations': `${tables} registrations`,
      [`/registrations?search=t${sizes.tables}`]: lastTable,
      '/registrations?page=1000': lastTable,
      [`/registrations/${registration}`]: 'reference',
      [`/registrations/${registration}/map?name=default`]: 'reference',
      '/registrations/new': lastTable,
      '/setup?group=shop': `t${sizes.tables}`,
      '/workers/logger/shop': 'Disk used',
      '/workers/logger/shop/settings': 'File switch',
      '/workers/extraction/copy': 'Rate',
      '/workers/extraction/copy/settings': `t${sizes.tables}`,
      '/cdct': `/cdct/shop/${sizes.files}`,
      [`/cdct?before=${middleFile}`]: `/cdct/shop/${middleFile - 1}`,
      [`/cdct/shop/${middleFile}`]: 'public.t2',
      '/changes?file=1': 'customer: 50,',
      '/changes?file=1&order=newest': `>${sizes.changes}<`,
      [`/changes?table=t1&key=77&from=${loggedFrom}`]: 'customer: 77,',
      '/tokens': sizes.tokens.toString(16).toUpperCase(),
      [`/tokens?table=${lastTable}`]: 'FFFFFFFF',
      [`/tokens?before=${middleToken}`]: (middleToken - 1).toString(16).toUpperCase(),
    },
    'API calls': {
      '/api/v1/flows': `"files":${sizes.files}`,
      '/api/v1/workers': '"copy"',
      '/api/v1/config': 'public.*',
      '/api/v1/registrations?page=1000': lastTable,
      [`/api/v1/groups/shop/files?before=${middleFile}`]: `"number":${middleFile - 1}`,
      '/api/v1/groups/shop/changes?file=1&key=77': '"key":"77"',
      '/api/v1/applications/copy/tokens?page=1000': lastTable,
      [`/api/v1/applications/copy/token-history?before=${middleToken}`]: `"id":${middleToken - 1}`,
    },
  };

  for (const [kind, paths] of Object.entries(requests)) {
    const results: { path: string; p95: number }[] = [];
    for (const [path, expected] of Object.entries(paths).filter(([path]) => bench.wants(path))) {
      const times: number[] = [];
      while (times.length < WARM_UPS + SAMPLES) {
        const startedMs = performance.now();
        const response = await fetch(site + path, { headers: { cookie } });
        const text = await response.text();
        times.push(performance.now() - startedMs);
        if (!response.ok || !text.includes(expected))
          throw new Error(`${path} answered ${response.status}, without "${expected}".`);
      }
      const sorted = times.slice(WARM_UPS).sort((a, b) => a - b);
      const p95 = sorted[Math.ceil(0.95 * SAMPLES) - 1]!;
      bench.say(
        `${sorted[SAMPLES / 2]!.toFixed(0).padStart(5)} ms median ${p95.toFixed(0).padStart(5)} ms p95  ${path}`,
      );
      results.push({ path, p95 });
    }
    const [slowest] = results.sort((a, b) => b.p95 - a.p95);
    if (!slowest) continue;
    bench.report({
      name: `Console: p95 of the slowest of ${results.length} ${kind}`,
      value: slowest.p95,
      unit: 'ms',
      target: { atMost: TARGET_MS },
      detail: `${slowest.path.replace(/&from=.*/, '')}; ${tables} registrations, ${formatCount(sizes.files)} CDCT entries, ${formatCount(sizes.tokens)} token rows, a ${formatBytes(fileBytes)} log file`,
    });
  }
};

export default suite;
