import type { LogFiles, LogPlace } from './files';
import { LogFolder } from './folder';

export async function openLog(place: LogPlace): Promise<LogFiles> {
  return place.peers ? new (await import('./remote')).RemoteLog(place, place.peers) : LogFolder.at(place);
}
