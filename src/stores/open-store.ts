import { t } from '@vscode/l10n';
import { KeeperError } from '../core/errors';
import { locatorOf } from './agents';
import type { Store, StoreRef } from './store';

// Apart from `agents.ts`, so that the extension host's bundle has no store's code.

type AgentModule = { open: (ref: StoreRef) => Store } | { default: new (ref: StoreRef) => Store };

/** An agent's code is loaded at its first use, so a command pays only for the stores that it opens. */
export function openStore(ref: StoreRef): Store {
  if (!locatorOf(ref)) throw new KeeperError('unknown-kind', t`This version knows no store of the kind "${ref.kind}".`);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the bundler takes in every file that this can name
  const agent = require(`./${ref.kind}/index.ts`) as AgentModule;
  return 'open' in agent ? agent.open(ref) : new agent.default(ref);
}
