/** The types of the values at each path, such as `sessions[].pin.reason` and `sessions[]`. */
export type Types = Map<string, Set<string>>;

/** The keys under each parent, such as `{"sessions[].pin": "by:str reason:null|str"}`. An element's key is `[]`. */
export type PackedTypes = Record<string, string>;

const NAMES: Record<string, string> = { string: 'str', number: 'num', boolean: 'bool', object: 'obj' };

export function typesOf(json: object): Types {
  const types: Types = new Map();
  const visit = (value: unknown, at: string): void => {
    const type = value === null ? 'null' : Array.isArray(value) ? 'list' : NAMES[typeof value];
    if (at) types.set(at, (types.get(at) ?? new Set<string>()).add(type));
    if (Array.isArray(value)) for (const each of value) visit(each, `${at}[]`);
    else if (type === 'obj')
      for (const [key, inner] of Object.entries(value as object)) visit(inner, at ? `${at}.${key}` : key);
  };
  visit(json, '');
  return types;
}

export function packTypes(types: Types): PackedTypes {
  const packed: PackedTypes = {};
  for (const at of [...types.keys()].sort()) {
    const [, parent, key] = /^(.*?)\.?(\[\]|[^.]*[^.\]])$/.exec(at)!;
    if (/[ :]/.test(key)) throw new Error(`The key "${key}" cannot be packed.`);
    const entry = `${key}:${[...types.get(at)!].sort().join('|')}`;
    packed[parent] = packed[parent] ? `${packed[parent]} ${entry}` : entry;
  }
  return packed;
}

export const unpackTypes = (packed: PackedTypes): Types =>
  new Map(
    Object.entries(packed).flatMap(([parent, entries]) =>
      entries.split(' ').map((entry) => {
        const [key, types] = entry.split(':');
        return [parent && key !== '[]' ? `${parent}.${key}` : parent + key, new Set(types.split('|'))] as const;
      }),
    ),
  );

/**
 * What would break a script that reads `before`. A key may be added, but not lost, and a value keeps its type.
 * `elsewhere` are the release's other outputs of the command. A null is allowed, beside the values, where one of those
 * has a null, and a null may become a value of the type that those have, or of any type if they have none.
 */
export function breaches(before: Types, now: Types, elsewhere: Types[] = []): string[] {
  const valuesIn = (types: Iterable<string>): string[] => [...types].filter((type) => type !== 'null');
  return [...before].flatMap(([at, had]) => {
    const has = now.get(at);
    if (!has) return `lacks ${at}`;
    const known = new Set([before, ...elsewhere].flatMap((types) => [...(types.get(at) ?? [])]));
    const isKept = valuesIn(had).every((type) => has.has(type));
    const isKnown = valuesIn(known).length === 0 || [...has].every((type) => known.has(type));
    return isKept && isKnown ? [] : `gives ${at} as ${[...has].join('|')}, not ${[...had].join('|')}`;
  });
}
