import { t } from '@vscode/l10n';
import type { Handing } from '../keeper/maintenance/owner-commands';
import type { Operation, RequestOf, ResultOf, TargetOf } from '../keeper/operations';
import type { Target } from '../keeper/records/context';
import type { StoreRef } from '../stores/store';
import type { CallOptions, KeeperClient } from '../worker/client';
import { callerFromSettings } from './settings';
import { withProgress } from './ui/progress';

/** The keeper, for the operations that span stores. */
export class Keeper {
  constructor(readonly client: KeeperClient) {}

  call<K extends Operation>(operation: K, request: RequestOf<K>, options?: CallOptions): Promise<ResultOf<K>> {
    return this.client.call(operation, callerFromSettings() as TargetOf<K>, request, options);
  }

  callWithProgress<K extends Operation>(title: string, operation: K, request: RequestOf<K>): Promise<ResultOf<K>> {
    return withProgress(title, (options) => this.call(operation, request, options));
  }
}

/** The keeper, for the operations on one store. */
export abstract class StoreHandle {
  abstract readonly ref: StoreRef;
  abstract readonly target: Target;

  constructor(private readonly client: KeeperClient) {}

  call<K extends Operation>(operation: K, request: RequestOf<K>, options?: CallOptions): Promise<ResultOf<K>> {
    return this.client.call(operation, this.target, request, options);
  }

  async callWithProgress<K extends Operation>(title: string, operation: K, request: RequestOf<K>, stop?: AbortSignal) {
    const result = await withProgress(title, (options) => this.call(operation, request, options), stop);
    const { handover } = Object(result) as { handover?: Handing };
    if (handover) throw new HandedOver(this, handover);
    return result;
  }

  /** A preview lives in the worker, which is kept running until the preview is disposed of. */
  async preview<K extends 'openPreview' | 'previewForgetting' | 'previewLeaving'>(operation: K, request: RequestOf<K>) {
    const preview = await this.callWithProgress(t`Reading ${this.ref.name}`, operation, request);
    const release = this.client.hold();
    // A failure to close must not hide the command's own error.
    const close = () => this.call('closePreview', { token: preview.token }).then(release, release);
    return Object.assign(preview, { [Symbol.asyncDispose]: close });
  }
}

/** A store that has no model in this window. */
export class PlainHandle extends StoreHandle {
  readonly ref: StoreRef;

  constructor(
    { client }: Keeper,
    readonly target: Target,
  ) {
    super(client);
    this.ref = target.store;
  }
}

/** Ends a command whose change only the agent may make. `showingOwnerCommands` catches it. */
export class HandedOver extends Error {
  constructor(
    readonly store: StoreHandle,
    readonly handover: Handing,
  ) {
    super();
  }
}
