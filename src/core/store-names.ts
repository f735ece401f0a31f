interface Named {
  kind: string;
  root: string;
  name: string;
}

/** Two clones of one project have one name, so each of those gets the nearest folders that tell them apart. */
export function withDistinctNames<T extends Named>(stores: readonly T[]): T[] {
  return stores.map((store) => {
    const twins = stores.filter(({ kind, name }) => kind === store.kind && name === store.name);
    if (twins.length === 1) return store;
    const [own = [], ...others] = [store, ...twins.filter((twin) => twin !== store)].map(({ root }) =>
      root.split(/[\\/]/).reverse(),
    );
    const shared = others.map((other) => own.findIndex((folder, depth) => folder !== other[depth]));
    const telling = own.slice(Math.min(...shared), Math.max(...shared) + 1).reverse();
    return { ...store, name: `${store.name} (${telling.join('/') || '/'})` };
  });
}
