import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import * as esbuild from 'esbuild';

const SQLITE = 'node_modules/@photostructure/sqlite';
/** Linux and macOS need koffi, for `flock` and `fcntl`. SQLite's package has every platform's binary. */
const KOFFI_TARGETS = ['koffi-linux-x64', 'koffi-linux-arm64', 'koffi-darwin-x64', 'koffi-darwin-arm64'];

/** Few commands need these, and loading them would double the start of each. */
const ON_DEMAND = [
  'fzstd',
  'highlight.js/lib/common',
  'ignore',
  'json5',
  'jsonc-parser',
  'markdown-it',
  'smol-toml',
  'sql.js',
  'string-width',
  'tar-stream',
  'yaml',
];

const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));

/** npm installs only this machine's binary. For a release, the others are fetched, and checked against the lock file. */
function folderOfKoffi(name) {
  if (existsSync(`node_modules/@koromix/${name}`)) return `node_modules/@koromix/${name}`;
  if (!process.argv.includes('--all-platforms')) return undefined;
  const { version, integrity } = JSON.parse(readFileSync('package-lock.json', 'utf8')).packages[
    `node_modules/@koromix/${name}`
  ];
  const cwd = `out/native/${name}-${version}`;
  if (!existsSync(`${cwd}/package`)) {
    mkdirSync(cwd, { recursive: true });
    const [packed] = Object.values(
      JSON.parse(
        execSync(`npm pack --json --no-dry-run --pack-destination . @koromix/${name}@${version}`, {
          cwd,
          encoding: 'utf8',
        }),
      ),
    );
    if (packed.integrity !== integrity) throw new Error(`${name} is not the one in package-lock.json.`);
    execSync(`tar -xzf ${packed.filename}`, { cwd });
  }
  return `${cwd}/package`;
}

/** Both libraries find their binary at run time, by its place, so those lie beside the bundles. */
function copyNativeParts() {
  cpSync('node_modules/sql.js/dist/sql-wasm.wasm', 'dist/sql-wasm.wasm');
  cpSync(`${SQLITE}/prebuilds`, 'dist/native/sqlite/prebuilds', { recursive: true });
  for (const name of KOFFI_TARGETS) {
    const folder = folderOfKoffi(name);
    if (folder) cpSync(folder, `dist/native/${name}`, { recursive: true });
  }
}

const nativeParts = {
  name: 'native-parts',
  setup(build) {
    const beside = (folder) => ({ path: `./native/${folder}/index.js`, external: true });
    build.onResolve({ filter: /^@photostructure\/sqlite$/ }, () => beside('sqlite/lib'));
    build.onResolve({ filter: /^@koromix\/koffi-/ }, ({ path }) => beside(path.replace('@koromix/', '')));
  },
};

/** Each `import * as` would copy the whole API as the bundle loads. Through one module, that is done once. */
const sharedApis = {
  name: 'shared-apis',
  setup(build) {
    build.onResolve({ filter: /^(vscode|node:fs|node:path)$/, namespace: 'file' }, ({ path, importer }) =>
      importer.includes('node_modules') ? undefined : { path, namespace: 'shared' },
    );
    build.onLoad({ filter: /./, namespace: 'shared' }, ({ path }) => ({ contents: `export * from '${path}';` }));
  },
};

/** Each is a bundle of its own in `lib/`, loaded when one of its exports is first used. */
const librariesOnDemand = {
  name: 'libraries-on-demand',
  setup(build) {
    build.onResolve({ filter: /^\w[\w./-]*$/ }, ({ path, kind }) =>
      ON_DEMAND.includes(path) && kind !== 'entry-point' ? { path, namespace: 'on-demand' } : undefined,
    );
    build.onResolve({ filter: /^\.\/lib\//, namespace: 'on-demand' }, ({ path }) => ({ path, external: true }));
    build.onLoad({ filter: /./, namespace: 'on-demand' }, async ({ path }) => {
      const getters = Object.keys(await import(path))
        .filter((name) => name !== '__esModule')
        .map((name) => `get '${name}'() { return load()['${name}']; }`);
      return {
        contents: `let library;
          const load = () => (library ??= require('./lib/${path}.js'));
          module.exports = { __esModule: true, ${getters.join()} };`,
      };
    });
  },
};

/** The licence of every package that the bundles hold code of. */
function writeNotices({ inputs }) {
  const folders = new Set(
    Object.keys(inputs).flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = manifestOf(folder);
    const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [
      `${name} ${version} (${license})`,
      ...texts.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim()),
    ].join('\n\n');
  });
  const heading = 'Session Keeper includes these packages. Two of them include SQLite, which is in the public domain.';
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', `${[heading, ...notices].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`);
}

const options = {
  entryPoints: {
    extension: 'src/extension.ts',
    worker: 'src/worker/main.ts',
    cli: 'src/cli/start.ts',
    'cli-main': 'src/cli/main.ts',
    'native/sqlite/lib/index': `${SQLITE}/dist/index.cjs`,
    ...Object.fromEntries(ON_DEMAND.map((name) => [`lib/${name}`, name])),
  },
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  external: ['vscode', './cli-main.js', './cli-help.js'],
  minifySyntax: true,
  minifyWhitespace: true,
  sourcemap: true,
  metafile: true,
  plugins: [nativeParts, sharedApis, librariesOnDemand],
  logLevel: 'warning',
};

/** The help needs the commands' names and flags, and none of the code that runs them. */
const withoutKeeper = {
  name: 'without-keeper',
  setup(build) {
    build.onResolve({ filter: /^zod$|\.\.\/(keeper|stores|system)\// }, ({ path }) =>
      // The timer's description names its interval.
      path.endsWith('/scheduler') ? undefined : { path: 'nothing', namespace: 'empty' },
    );
    build.onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: 'module.exports = {};' }));
  },
};

rmSync('dist', { recursive: true, force: true });
copyNativeParts();
await esbuild.build({
  ...options,
  entryPoints: { 'cli-help': 'src/cli/main.ts' },
  plugins: [withoutKeeper, librariesOnDemand],
});
if (process.argv.includes('--watch')) await (await esbuild.context(options)).watch();
else writeNotices((await esbuild.build(options)).metafile);
