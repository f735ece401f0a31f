#!/usr/bin/env node
/* eslint-disable @typescript-eslint/no-require-imports */

// Reading the keeper's code takes longer than starting Node. So the help and the version come from a second build of
// main.ts that leaves it out (esbuild.mjs).
if (/^([a-z][a-z-]* )?(-h|--help)$|^(-V|--version)$|^help( [a-z-]+)?$/.test(process.argv.slice(2).join(' ')))
  require('./cli-help.js');
else {
  // A command ends before SQLite's optimised code would repay the 150 ms of compiling it.
  (require('node:v8') as typeof import('node:v8')).setFlagsFromString('--liftoff-only');
  require('./cli-main.js');
}
