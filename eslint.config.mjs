import { existsSync, readdirSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

// A layer may import only those before it. See docs/development.md.
const layers = ['core', 'system', 'stores', 'keeper', 'worker', 'editor', 'cli'];

// So may a folder of the keeper.
const keeperFolders = [
  'records',
  'archive',
  'mirror',
  'identity',
  'machine',
  'library',
  'transcripts',
  'search',
  'backfill',
  'keeping',
  'changes',
  'maintenance',
  'timer',
  'upkeep',
  'importing',
  'space',
  'verdict',
  'views',
  'operations',
];

const stores = `${import.meta.dirname}/src/stores`;
const kinds = readdirSync(stores).filter((name) => existsSync(`${stores}/${name}/locator.ts`));

// The sample store is VT Code's, and the files that the user names for backfill are OpenClaw's.
const ownerFormats = {
  regex: `(^|/)(?!vtcode/sample$|openclaw/named-files$)(${kinds.join('|')})(/|$)`,
  message: 'Only src/stores knows the kinds of store.',
};
const editorApi = { regex: '^vscode$', message: 'Only src/editor and extension.ts use vscode.' };
const keeperCode = {
  regex: '/keeper/',
  allowTypeImports: true,
  message: "The extension host reaches the keeper only through the worker's client.",
};
const pastTheDoor = {
  regex: '/keeper/(?!operations$)',
  allowTypeImports: true,
  message: 'The keeper is reached only through `perform` in keeper/operations.ts.',
};
const extraBans = {
  core: [editorApi, { regex: '^node:', message: 'src/core is pure.' }],
  system: [editorApi],
  stores: [editorApi],
  keeper: [editorApi, ownerFormats],
  worker: [editorApi, ownerFormats, pastTheDoor],
  editor: [keeperCode, ownerFormats],
  cli: [
    editorApi,
    ownerFormats,
    pastTheDoor,
    { regex: '/editor/', message: 'The command line runs without an editor.' },
  ],
};

const rawChanges = '/^(rm|rename|unlink)(Sync)?$/';

const banImports = (files, patterns) => ({
  files: [files],
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

const laterThan = (order, name) =>
  order
    .slice(order.indexOf(name) + 1)
    .map((later) => ({ regex: `^(\\.\\./)+${later}(/|$)`, message: `${name} comes before ${later}.` }));
const bansOf = (layer) => [...laterThan(layers, layer), ...extraBans[layer]];

export default defineConfig(
  { ignores: ['dist', 'out', '.vscode-test'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['media/*.js'], languageOptions: { globals: { ...globals.browser, acquireVsCodeApi: 'readonly' } } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      // vscode.Disposable is a class, but its API takes anything of that shape.
      '@typescript-eslint/no-unsafe-class-instance-assignment': 'off',
    },
  },
  {
    files: ['src/**/*.ts'],
    ignores: ['src/system/entries.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        ...[
          `MemberExpression[object.name='fs'][property.name=${rawChanges}]`,
          `MemberExpression[object.property.name='promises'][property.name=${rawChanges}]`,
          `ImportDeclaration[source.value=/^node:fs/] ImportSpecifier[imported.name=${rawChanges}]`,
        ].map((selector) => ({
          selector,
          message: 'Rename and delete through system/entries.ts, which suits Windows.',
        })),
      ],
    },
  },
  ...layers.map((layer) => banImports(`src/${layer}/**/*.ts`, bansOf(layer))),
  ...keeperFolders.map((folder) =>
    banImports(`src/keeper/${folder}/*.ts`, [...bansOf('keeper'), ...laterThan(keeperFolders, folder)]),
  ),
  banImports('src/extension.ts', [keeperCode, ownerFormats]),
  {
    files: ['test/**/*.ts'],
    extends: [tseslint.configs.recommended],
    languageOptions: { globals: globals.mocha },
  },
);
