import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { build, type OutputFile, type Plugin } from 'esbuild';
import { root } from './paths';

/** Each file in dist/, and its source. */
const entryPoints = {
  cli: './cli/main.ts',
  'console-server': './workers/console-server.ts',
  'workers/logger': './workers/logger.ts',
  'workers/extractor': './workers/extractor.ts',
};

/** Most commands load these, and finding their hundreds of files took half of its start-up time. */
const INLINED = /^(zod|yaml|commander|cli-progress|iconv-lite|mysql2|pg|pg-copy-streams|@prisma\/[\w-]+)(\/|$)/;
const NATIVE = /^(libsql|pg-native)$/;

const leavePackagesOutside: Plugin = {
  name: 'leave-packages-outside',
  setup(plugin) {
    plugin.onResolve({ filter: /^(?:[a-z]|@[a-z])/ }, ({ path, importer, kind }) => {
      // For an `import` of it, every command would start Node's parser of CommonJS exports. Only its default is used.
      if (path === 'libsql' && kind !== 'require-call') return { path, namespace: 'required' };
      const inlined = importer.includes('node_modules') ? !NATIVE.test(path) : INLINED.test(path);
      return inlined ? undefined : { external: true };
    });
    plugin.onLoad({ filter: /./, namespace: 'required' }, () => ({ contents: `module.exports = require('libsql');` }));
  },
};

/** Prisma ships its query compiler as 2 MB of base64 in a module. Its `Buffer.from` takes the bytes as well. */
const queryCompilerAsFile: Plugin = {
  name: 'query-compiler-as-file',
  setup(plugin) {
    plugin.onLoad({ filter: /\.wasm-base64\.mjs$/ }, ({ path }) => ({
      contents: `import { readFileSync } from 'node:fs';
        import file from './${basename(path, '-base64.mjs')}';
        export const wasm = readFileSync(new URL(file, import.meta.url));`,
    }));
    plugin.onResolve({ filter: /\.wasm$/ }, ({ path, importer }) => ({
      path,
      namespace: 'wasm',
      pluginData: importer,
    }));
    plugin.onLoad({ filter: /./, namespace: 'wasm' }, async ({ pluginData }) => {
      const { wasm } = (await import(pluginData as string)) as { wasm: string };
      return { contents: Buffer.from(wasm, 'base64'), loader: 'file' };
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
    assetNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    // Its default entry point also loads the clients for remote servers.
    alias: { '@libsql/client': '@libsql/client/sqlite3' },
    // Node 20 has none, and `pg` would then load the whole fetch client to learn where it runs.
    define: { navigator: JSON.stringify({ userAgent: 'Node.js' }) },
    plugins: [leavePackagesOutside, queryCompilerAsFile],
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
