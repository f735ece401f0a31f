import { idOf } from '../support/codex-store';
import { claudeId, PLACES, type Script } from './fixture';

/** The command lines whose JSON is recorded, beyond those that released.json holds. */
export const scriptsOn = (fixture: string): Script[] =>
  [
    {
      dir: PLACES.claude,
      lines: [
        ...['list', 'list --archived', 'status', 'history', 'trash', `show ${claudeId(5)}`, 'search changelog'],
        ...['backfill --apply', 'memories', 'pin --at-risk', `unpin ${claudeId(6)}`, 'keep-everything on'],
        ...['prune --max-age-days 20', 'prune --max-age-days 20 --apply', 'undo', 'clean --apply'],
        ...[`archive ${claudeId(5)}`, `restore ${claudeId(2)}`, `forget ${claudeId(1)} --apply`, 'show c1a0de00'],
        'leave',
      ],
    },
    {
      dir: PLACES.codex,
      lines: [
        ...['list', 'list --archived', 'status', 'history', `restore ${idOf(5)}`, `show ${idOf(5)}`],
        ...['search zebra --agent codex', 'backfill', `pin ${idOf(9)}`, `trash --restore ${idOf(3)}`, 'clean'],
        ...['auto on --max-sessions 1', 'sweep --apply', `forget ${idOf(7)}`, `forget ${idOf(7)} --apply`],
      ],
    },
    {
      dir: PLACES.openclaw,
      lines: ['list', 'status', 'show chat-1', 'backfill', 'prune --apply', 'pin chat-1'],
    },
    {
      dir: PLACES.lab,
      lines: [
        ...['status', 'show session-rule --brief', 'show session-rule --markdown', 'backfill --digest'],
        ...['verify', `--dir ${PLACES.attic} list --archived`, `--dir ${PLACES.attic} verify`],
        ...[`--dir ${PLACES.attic} restore session-rotten`, `--dir ${PLACES.attic} verify --delete-damaged`],
        ...[
          `--dir ${PLACES.killed} history`,
          `--dir ${PLACES.namesake} status`,
          `relink ${PLACES.lost}`,
          'relink nowhere',
        ],
        ...['prune --max-age-days 1 --apply --archive', `--dir ${PLACES.moved} auto off`],
      ],
    },
    {
      // This folder holds no store.
      dir: 'bin',
      lines: [
        ...['timer', 'stores', 'list --all', 'status --all', 'verify --all', 'sweep --all --apply --if-due'],
        ...['keep-everything off --all', `stores --scan code --drop ${PLACES.lost}`, 'free'],
        ...['free --target 1KB --also trash --apply', 'timer off', 'timer on', 'list'],
      ],
    },
  ].map((script) => ({ fixture, ...script }));
