import { cli } from '../support/cli';
import { testWhatWasStored } from './stored';

const same = (file: string): string => file;

describe('what release 0.1.0 stored', () => testWhatWasStored({ cli, spelled: same, local: same, hasModes: true }));
