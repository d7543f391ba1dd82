import next from 'eslint-config-next/core-web-vitals';
import { defineConfig, globalIgnores } from 'eslint/config';
import typescript from 'typescript-eslint';

/** Bans the static and dynamic imports that match. A later entry for the same file replaces an earlier one. */
function ban(files, ...patterns) {
  const dynamic = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\u002f')}/]`,
    message,
  }));
  return {
    files,
    rules: { 'no-restricted-imports': ['error', { patterns }], 'no-restricted-syntax': ['error', ...dynamic] },
  };
}

const parentFolder = { regex: '^\\.\\./', message: 'Import across folders as @/folder/file.' };
const prisma = {
  regex: '^(@prisma/|prisma(/|$)|@/server/control/metadata/generated)',
  message: 'Only server/control uses Prisma.',
};
const upperLayers = {
  regex: '^@/(app|bench|cli|components|demo|scripts|tests|workers)(/|$)',
  message: 'server/ imports nothing from the layers above it.',
};
const control = {
  regex: '^(@/server|\\.)/control(/|$)',
  message: 'Only workers/, cli/ and the console connect server/control to the rest of server/.',
};
const frameworks = {
  regex: '^(next|next-auth|react|react-dom)(/|$)',
  message: 'Outside control/, server/ knows nothing of Next or React.',
};
const notChanges = { regex: '^@/(?!server/changes/)', message: 'server/changes imports nothing else of ours.' };
const notForBrowsers = {
  regex: '^(node:|@/server/(?!schemas/|changes/table$|errors$))',
  allowTypeImports: true,
  message: 'server/schemas runs in the browser: besides types, it may import schemas, changes/table and errors.',
};
const core = [parentFolder, prisma, upperLayers, control, frameworks];

export default defineConfig(
  globalIgnores([
    'dist',
    '.next',
    'next-env.d.ts',
    'server/control/metadata/generated',
    'test-results',
    'playwright-report',
  ]),
  { files: ['{app,components}/**/*.{ts,tsx}'], extends: [next] },
  typescript.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'smart'],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['tests/**'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
      // A contract's method is async whether or not one implementation of it waits for anything.
      '@typescript-eslint/require-await': 'off',
    },
  },
  ban(['{app,bench,cli,components,demo,torture,workers}/**/*.{ts,tsx}'], parentFolder, prisma),
  ban(['server/**/*.ts'], ...core),
  ban(['server/control/**/*.ts'], parentFolder, upperLayers),
  ban(['server/changes/**/*.ts'], ...core, notChanges),
  ban(['server/schemas/**/*.ts'], ...core, notForBrowsers),
);
