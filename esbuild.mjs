import { cpSync, existsSync, rmSync } from 'node:fs';
import * as esbuild from 'esbuild';

const SQLITE = 'node_modules/@photostructure/sqlite';

/** Both libraries pick their binary at run time, by its place, so those are copied beside the bundles. */
const nativeParts = {
  name: 'native-parts',
  setup(build) {
    build.onResolve({ filter: /^@photostructure\/sqlite$/ }, () => ({
      path: './native/sqlite/lib/index.js',
      external: true,
    }));
    build.onResolve({ filter: /^@koromix\/koffi-/ }, ({ path }) => {
      const name = path.replace('@koromix/', '');
      if (name.includes('linux') && existsSync(`node_modules/${path}`)) {
        cpSync(`node_modules/${path}`, `dist/native/${name}`, { recursive: true });
      }
      return { path: `./native/${name}/index.js`, external: true };
    });
  },
};

const options = {
  entryPoints: {
    extension: 'src/extension.ts',
    worker: 'src/worker/main.ts',
    cli: 'src/cli/main.ts',
    'native/sqlite/lib/index': `${SQLITE}/dist/index.cjs`,
  },
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  external: ['vscode'],
  minifySyntax: true,
  minifyWhitespace: true,
  sourcemap: true,
  plugins: [nativeParts],
  logLevel: 'warning',
};

rmSync('dist', { recursive: true, force: true });
cpSync('node_modules/sql.js/dist/sql-wasm.wasm', 'dist/sql-wasm.wasm');
cpSync(`${SQLITE}/prebuilds`, 'dist/native/sqlite/prebuilds', { recursive: true });
if (process.argv.includes('--watch')) await (await esbuild.context(options)).watch();
else await esbuild.build(options);
