/* Lets dudect.c take the place of these, in a program that has its own copy of dudect.h. */
#pragma weak dudect_init
#pragma weak dudect_main
#pragma weak dudect_free
