import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { build, type OutputFile, type Plugin } from 'esbuild';
import { root } from './paths';

/** Each file in dist/, and its source. */
const entryPoints = {
  cli: './cli/main.ts',
  'console-server': './workers/console-server.ts',
  'workers/logger': './workers/logger.ts',
  'workers/extractor': './workers/extractor.ts',
};

/** Every command loads these, and finding their hundreds of files took half of its start-up time. */
const INLINED = /^(zod|yaml|commander|cli-progress|pg|pg-copy-streams|@prisma\/[\w-]+)(\/|$)/;
const NATIVE = /^(libsql|pg-native|@libsql\/)/;

const leavePackagesOutside: Plugin = {
  name: 'leave-packages-outside',
  setup(plugin) {
    plugin.onResolve({ filter: /^(?:[a-z]|@[a-z])/ }, ({ path, importer }) => {
      const inlined = importer.includes('node_modules') ? !NATIVE.test(path) : INLINED.test(path);
      return inlined ? undefined : { external: true };
    });
  },
};

async function replaceFile({ path, contents }: OutputFile): Promise<void> {
  const current = await readFile(path).catch(() => undefined);
  if (current?.equals(contents)) return;
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  await writeFile(draft, contents);
  await rename(draft, path);
}

/**
 * Bundles the CLI and the workers. Programs may be running from dist/ meanwhile: chunks are named by their content and
 * never removed here, and an entry point is replaced in one step, after the chunks that it imports.
 */
export async function bundle(): Promise<void> {
  const outdir = join(root, 'dist');
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints,
    outdir,
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    plugins: [leavePackagesOutside],
    banner: {
      js: `import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);`,
    },
    minifyWhitespace: true,
    sourcemap: true,
    write: false,
    logLevel: 'warning',
  });
  const isChunk = (file: OutputFile) => file.path.startsWith(join(outdir, 'chunks'));
  await Promise.all(outputFiles.filter(isChunk).map(replaceFile));
  await Promise.all(outputFiles.filter((file) => !isChunk(file)).map(replaceFile));
}
