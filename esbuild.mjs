import { cpSync, existsSync, rmSync } from 'node:fs';
import * as esbuild from 'esbuild';

/** koffi picks its binary at run time, so its Linux packages are copied beside the bundles. */
const nativeParts = {
  name: 'native-parts',
  setup(build) {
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
  entryPoints: { extension: 'src/extension.ts', worker: 'src/worker/main.ts', cli: 'src/cli/main.ts' },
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
if (process.argv.includes('--watch')) await (await esbuild.context(options)).watch();
else await esbuild.build(options);
