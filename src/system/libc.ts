type Koffi = typeof import('koffi');

/** The C library of this process, through the native part. Throws where that cannot load. */
export function openLibc(): { func: ReturnType<Koffi['load']>['func']; errno: () => number } {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded on first use, and may be missing
  const koffi = require('koffi') as Koffi;
  const library = koffi.load(null);
  return { func: library.func.bind(library), errno: () => koffi.errno() };
}
