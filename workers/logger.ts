import { capture } from '@/server/pipeline/capture';
import { serve } from './serve';

serve(capture);
