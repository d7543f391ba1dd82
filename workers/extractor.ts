import { extract } from '@/server/pipeline/extract';
import { serve } from './serve';

serve(extract);
