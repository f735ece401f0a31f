import { testWhatWasStored } from '../upgrade/stored';
import { cli, describeOnWindows, local, spelled } from './wine';

describeOnWindows('what release 0.1.0 stored', () => testWhatWasStored({ cli, spelled, local, hasModes: false }));
